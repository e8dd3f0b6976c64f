//! Meshes to voxels.

use std::f64::consts::PI;

use gpublur::{Engine, FileOptions, Outcome, Pipeline, Voxelize};

use crate::support::picture::{Picture, random};
use crate::support::{CPUS, GPU, through_files};

pub type Mesh = Vec<[[f32; 3]; 3]>;

pub fn cuboid(low: [f32; 3], high: [f32; 3]) -> Mesh {
    let corner =
        |bits: usize| [0, 1, 2].map(|axis| if bits >> axis & 1 == 0 { low[axis] } else { high[axis] });
    let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    faces.iter().flat_map(|&[a, b, c, d]| [[a, b, c].map(corner), [a, c, d].map(corner)]).collect()
}

/// Of radius 1. With two rings it is an octahedron.
fn sphere(rings: usize) -> Mesh {
    let corner = |ring: usize, around: usize| {
        let [down, round] = [ring, around % (2 * rings)].map(|step| PI * step as f64 / rings as f64);
        [down.sin() * round.cos(), down.sin() * round.sin(), down.cos()]
            .map(|at| ((at * 1e6).round() / 1e6) as f32)
    };
    let quads = (0..rings).flat_map(|ring| (0..2 * rings).map(move |around| (ring, around)));
    quads
        .flat_map(|(i, j)| {
            [
                [corner(i, j), corner(i + 1, j), corner(i + 1, j + 1)],
                [corner(i, j), corner(i + 1, j + 1), corner(i, j + 1)],
            ]
        })
        .collect()
}

/// With a header that starts as a text file's does.
pub fn binary_stl(mesh: &Mesh) -> Vec<u8> {
    let mut file =
        [format!("{:<80}", "solid made by a program\n").as_bytes(), &(mesh.len() as u32).to_le_bytes()]
            .concat();
    for triangle in mesh {
        file.extend(
            [0; 12]
                .into_iter()
                .chain(triangle.as_flattened().iter().flat_map(|at| at.to_le_bytes()))
                .chain([0; 2]),
        );
    }
    file
}

fn try_slices(
    engine: &Engine,
    file: &[u8],
    resolution: usize,
    surface: bool,
) -> gpublur::Result<(Vec<Picture>, Outcome)> {
    let voxelize = Voxelize::new(resolution)?.surface(surface);
    through_files(file, |mesh, out| {
        engine.voxelize_file(mesh, Some(out), &voxelize, &Pipeline::new(), &FileOptions::new())
    })
}

/// Of a mesh that must draw no warning.
fn slices(engine: &Engine, mesh: &Mesh, resolution: usize, surface: bool) -> Vec<Picture> {
    let (slices, outcome) = try_slices(engine, &binary_stl(mesh), resolution, surface).unwrap();
    assert_eq!(outcome.warnings, []);
    slices
}

#[track_caller]
fn assert_voxels(slices: &[Picture], size: [usize; 3], is_set: impl Fn([usize; 3]) -> bool) {
    assert_eq!([slices[0].width, slices[0].height, slices.len()], size);
    for (z, slice) in slices.iter().enumerate() {
        for (index, &value) in slice.values.iter().enumerate() {
            let voxel = [index % size[0], index / size[0], z];
            assert_eq!(value, if is_set(voxel) { 255.0 } else { 0.0 }, "{voxel:?}");
        }
    }
}

on_both_back_ends! {
    fn a_cube_is_exact(engines) {
        // The diagonals of its faces pass right through the centres.
        for side in [1, 7, 16, 33] {
            let cube = cuboid([-0.3; 3], [1.1; 3]);
            assert_voxels(&slices(&engines[0], &cube, side, false), [side; 3], |_| true);
            assert_voxels(&slices(&engines[0], &cube, side, true), [side; 3], |voxel| voxel.iter().any(|&at| at == 0 || at == side - 1));
        }
    }

    fn shells_may_overlap_or_face_any_way(engines) {
        let foot = cuboid([0.0; 3], [4.0, 2.0, 1.0]);
        let post = cuboid([0.5, 0.0, 0.5], [1.5, 1.0, 3.0]);
        let in_foot = |[_, _, z]: [usize; 3]| z < 10;
        let in_post = |[x, y, z]: [usize; 3]| (5..15).contains(&x) && y < 10 && z >= 5;
        assert_voxels(&slices(&engines[0], &[foot.clone(), post].concat(), 40, false), [40, 20, 30], |voxel| in_foot(voxel) || in_post(voxel));
        let mut jumbled = foot;
        jumbled.iter_mut().step_by(3).for_each(|triangle| triangle.reverse());
        assert_voxels(&slices(&engines[0], &jumbled, 40, false), [40, 20, 10], |_| true);
    }

    fn rays_through_shared_edges_and_vertices_count_once(engines) {
        // At an odd resolution the octahedron's edges and tips lie on rays, and no centre on a face.
        let distance = |voxel: [usize; 3]| voxel.iter().map(|at| at.abs_diff(20)).sum::<usize>();
        assert_voxels(&slices(&engines[0], &sphere(2), 41, false), [41; 3], |voxel| distance(voxel) <= 20);
    }

    fn a_sphere_has_its_volume_and_its_surface_the_voxels_that_it_passes(engines) {
        let count = slices(&engines[0], &sphere(100), 128, false).iter().flat_map(|slice| &slice.values).sum::<f64>() / 255.0;
        assert!((count / (PI / 6.0 * 128.0_f64.powi(3)) - 1.0).abs() < 0.01, "{count}");
        for (z, slice) in slices(&engines[0], &sphere(100), 40, true).iter().enumerate() {
            for (index, &value) in slice.values.iter().enumerate() {
                let reach = |side: f64| [index % 40, index / 40, z].iter().map(|&at| ((at as f64 - 19.5).abs() + side).powi(2)).sum::<f64>().sqrt() - 20.0;
                let nearest = reach(-0.5);
                let furthest = reach(0.5);
                assert!(if value > 0.0 { nearest < 0.01 && furthest > -0.01 } else { nearest > -0.01 || furthest < 0.01 });
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_and_cpu_agree_voxel_for_voxel() {
    let scatter = |count: usize, reach: f64| -> Mesh {
        let corner = |t: usize, corner: usize| {
            [0, 1, 2]
                .map(|axis| (random(1, 3 * t + axis) + reach * random(2, 9 * t + 3 * corner + axis)) as f32)
        };
        (0..count).map(|t| [0, 1, 2].map(|index| corner(t, index))).collect()
    };
    for (mesh, resolution) in [(sphere(150), 97), (scatter(40, 1.0), 120), (scatter(30_000, 0.05), 50)] {
        for surface in [false, true] {
            let [gpu, cpu] = [&GPU[0], &CPUS[0]]
                .map(|engine| try_slices(engine, &binary_stl(&mesh), resolution, surface).unwrap().0);
            assert!(gpu == cpu && gpu[resolution / 3].values.contains(&255.0), "{resolution}, {surface}");
        }
    }
}

#[test]
fn text_stl_and_obj_give_what_binary_stl_does() {
    let mesh = [cuboid([0.0; 3], [4.0, 2.0, 1.0]), cuboid([0.0, 0.0, 2.0], [1.0, 1.0, 3.0])].concat();
    let line = |word: &str, [x, y, z]: [f32; 3]| format!("{word} {x:e} {y} {z}\r\n");
    let facet = |triangle: &[[f32; 3]; 3]| {
        format!(
            "facet normal nan 0 0\r\n outer loop\r\n{} endloop\r\nendfacet\r\n",
            triangle.map(|corner| line("  vertex", corner)).concat()
        )
    };
    let solids: String = mesh
        .chunks(12)
        .map(|part| format!("solid\r\n{}endsolid part\r\n", part.iter().map(facet).collect::<String>()))
        .collect();
    // Every triangle has vertices of its own, so it is closed only by position.
    let face = |triangle: &[[f32; 3]; 3]| {
        format!("{}f -3/1/1 -2//1 -1 # a face\n", triangle.map(|corner| line("v", corner)).concat())
    };
    let obj = format!("\u{feff}mtllib missing.mtl\no thing\n{}", mesh.iter().map(face).collect::<String>());
    for text in [solids.to_uppercase(), solids, obj] {
        let (ours, outcome) = try_slices(&CPUS[0], text.as_bytes(), 12, false).unwrap();
        assert!(ours == slices(&CPUS[0], &mesh, 12, false) && outcome.warnings.is_empty());
    }
}

#[test]
fn a_concave_face_leaves_its_notch_empty() {
    let corners = [[0, 0], [9, 0], [9, 9], [6, 9], [6, 3], [3, 3], [3, 9], [0, 9]]
        .map(|[x, y]| format!("v {x} {y} 0\n"));
    let (slices, _) =
        try_slices(&CPUS[0], (corners.concat() + "f 1 2 3 4 5 6 7 8").as_bytes(), 9, true).unwrap();
    assert_voxels(&slices, [9, 9, 1], |[x, y, _]| x != 4 || y < 4);
}

#[test]
fn a_bad_mesh_is_named_with_its_cause() {
    let cube = cuboid([0.0; 3], [1.0; 3]);
    let (_, open) = try_slices(&CPUS[0], &binary_stl(&cube[1..].to_vec()), 8, false).unwrap();
    assert_eq!(open.warnings, [gpublur::Warning::OpenMesh]);
    let vertices = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";
    for (file, resolution, cause) in [
        (Vec::new(), 8, "empty"),
        (binary_stl(&Vec::new()), 8, "empty"),
        (vertices.into(), 8, "empty"),
        (binary_stl(&vec![[[f32::NAN; 3]; 3]]), 8, "NaN"),
        (format!("{vertices}v nan 0 0\nf 1 2 4").into(), 8, "NaN"),
        (format!("{vertices}f 1 2 4").into(), 8, "out of bounds"),
        (format!("{vertices}f 1 2 -7").into(), 8, "out of bounds"),
        (binary_stl(&cube)[..300].to_vec(), 8, "length"),
        ("solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0".into(), 8, "STL"),
        (binary_stl(&vec![[[1.0; 3]; 3]]), 8, "no extent"),
        (binary_stl(&cube), 2000, "`max_pixels`"),
    ] {
        let error = try_slices(&CPUS[0], &file, resolution, false).unwrap_err();
        assert!(error.to_string().contains(cause) && error.path().is_some(), "{cause}: {error}");
    }
}
