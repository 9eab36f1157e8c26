//! Counting the allocations of a steady frame.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use gambol_render::{Draw, Frame, Quality, Renderer};
use gambol_scene::{Alpha, Geometry, Influences, Material, shapes};
use glam::{Affine3A, Vec3};

use crate::set::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes straight to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_steady_frame_of_skins_shadows_and_blending_allocates_nothing() {
    let ball = shapes::sphere(0.4, 32).unwrap();
    let count = ball.positions.len();
    let influences = Some(Influences { per_vertex: 1, joints: vec![0; count], weights: vec![1.0; count] });
    let skinned = Draw { palette: 0..1, ..draw(Geometry { influences, ..ball }, matte(Vec3::ONE), Affine3A::IDENTITY) };
    let veil = Material { color: Vec3::ONE.extend(0.3), alpha: Alpha::Blend, ..Material::default() };
    let others =
        [(matte(Vec3::ONE), -1.0), (veil, 1.0)].map(|(material, z)| draw(square(), material, placed(1.0, Vec3::Z * z)));
    let frame = Frame {
        palettes: vec![Affine3A::IDENTITY],
        ..frame(others.into_iter().chain([skinned]), [sun(Vec3::ONE, true)])
    };
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| {
        let mut renderer = Renderer::new(Quality::Standard);
        let mut pixels = vec![[0; 4]; SIDE * SIDE];
        let counts = [0; 4].map(|_| {
            let before = ALLOCATIONS.get();
            renderer.draw(&frame, &flat_view(), SIDE, &mut pixels);
            ALLOCATIONS.get() - before
        });
        assert!(counts[0] > 0 && counts[3] == 0, "{counts:?}");
    });
}
