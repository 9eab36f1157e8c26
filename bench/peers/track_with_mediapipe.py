"""MediaPipe's Python pipeline on a video: OpenCV's reader and the full BlazePose, with nothing solved or written.

Usage: track_with_mediapipe.py VIDEO    Prints the seconds that it takes once imported, and the frames with a person."""

import json
import sys
import time

import cv2
import mediapipe


def main(video: str) -> None:
    start = time.perf_counter()
    reader = cv2.VideoCapture(video)
    found = 0
    with mediapipe.solutions.pose.Pose(model_complexity=1) as pose:
        while (read := reader.read())[0]:
            found += pose.process(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)).pose_world_landmarks is not None
    print(json.dumps({"seconds": time.perf_counter() - start, "found": found}))


if __name__ == "__main__":
    main(sys.argv[1])
