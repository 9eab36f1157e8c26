//! Group/Transform scene text, in the course's form and the slides'.

use gambol::{Direction, Result, Scene, Space};

fn open(text: &str) -> Result<Scene> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tri.obj"), "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n").unwrap();
    std::fs::write(folder.path().join("scene.txt"), text).unwrap();
    Scene::open(folder.path().join("scene.txt"))
}

#[test]
fn the_manuals_course_file_puts_surfaces_where_it_says() -> Result<()> {
    let text = include_str!("../../../../docs/group-text.md").split("```").nth(1).unwrap().trim_start_matches("text");
    let scene = open(&text.replace('\n', "\r\n"))?;
    assert!(scene.messages().iter().all(|message| message.is_note()), "{:?}", scene.messages());
    let rays = scene.ray_caster()?;
    let height = |x| rays.cast([x, 10.0, 0.0], -Direction::Y).unwrap().unwrap().position.y;
    assert!(
        (height(-1.5) - 1.0).abs() < 1e-4 && (height(1.5) - 2.0).abs() < 1e-4 && (height(300.0) + 1.0).abs() < 1e-4
    );
    Ok(())
}

#[test]
fn the_slide_form_reads_and_a_wrong_count_is_a_warning() -> Result<()> {
    let scene = open(
        "Group { numObjects 2 Material { diffuseColor 1 0 0 } Transform { ZRotate { 90 } Translate {-2 0 0}
         Box { min 0 0 0 max 1 2 -.5 } TriangleMesh { obj_file tri.obj } } }",
    )?;
    assert!(scene.messages().iter().any(|message| message.text() == "numObjects is 2, but the block holds 1"));
    assert!(scene.position(scene.find("box")?, Space::World)?.distance([-1.0, -1.5, -0.25]) < 1e-5);
    assert_eq!(scene.ray_caster()?.cast([-0.2, -1.8, 0.5], -Direction::Z)?.map(|hit| hit.distance.round()), Some(1.0));
    Ok(())
}

#[test]
fn matrices_multiply_on_the_left_in_their_own_layout() -> Result<()> {
    for matrix in ["Matrix { 2 0 0 5 0 1 0 0 0 0 1 0 0 0 0 1 }", "Matrix4f { 2 0 0 0 0 1 0 0 0 0 1 0 5 0 0 1 }"] {
        let scene = open(&format!("Transform {{ Translate 1 0 0 {matrix} Sphere {{ center 0 0 0 radius 1 }} }}"))?;
        assert_eq!(scene.position(scene.find("sphere")?, Space::World)?.x, 7.0);
    }
    Ok(())
}

#[test]
fn faults_have_a_place_and_a_cause() {
    for (text, cause) in [
        ("Group { Spere { } }", "did you mean \"Sphere\""),
        ("Group { MaterialIndex 0 }", "there is no material 0"),
        ("Group { Sphere { center 0 0 nan", "a finite number"),
        ("Group { Sphere { radius 1 } }", "no \"center\""),
        ("Group { Group { }", "never closed"),
        ("Group { TriangleMesh { obj_file absent.obj } }", "cannot find"),
        (&"Group { ".repeat(100_000), "limit"),
    ] {
        let fault = open(text).unwrap_err();
        assert!(fault.to_string().contains(cause) && fault.messages()[0].position().is_some(), "{fault}");
    }
}

#[test]
fn a_cube_map_puts_each_face_where_the_course_does() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let text = folder.path().join("scene.txt");
    let frame = folder.path().join("frame.png");
    let look = |direction: &str, background: &str| -> Result<(Vec<u8>, usize)> {
        let camera = format!("PerspectiveCamera {{ center 0 0 0 direction {direction} up 1 1 1 angle 20 }}");
        std::fs::write(&text, format!("{camera} Background {{ {background} }}")).unwrap();
        let scene = Scene::open(&text)?;
        gambol::Render::new().size(16, 16).plain(true).write(&scene.compile()?, &frame)?;
        Ok((std::fs::read(&frame).unwrap(), scene.messages().len()))
    };
    assert_eq!(look("0 0 1", "cubeMap sky")?.1, 1, "a missing folder is a warning");
    std::fs::create_dir(folder.path().join("sky")).unwrap();
    let faces = [
        ("right", "1 0 0"),
        ("left", "-1 0 0"),
        ("up", "0 1 0"),
        ("down", "0 -1 0"),
        ("front", "0 0 1"),
        ("back", "0 0 -1"),
    ];
    for lit in faces {
        for face in faces {
            let (picture, _) = look(face.1, if face == lit { "color 0.5 0.5 0.5" } else { "color 0 0 0" })?;
            std::fs::write(folder.path().join(format!("sky/{}.png", face.0)), picture).unwrap();
        }
        assert!(look(lit.1, "cubeMap sky color 0 0 0")? != look(lit.1, "color 0 0 0")?, "{lit:?}");
    }
    Ok(())
}
