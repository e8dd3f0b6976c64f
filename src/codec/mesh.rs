//! Triangle meshes: STL, binary or text, and OBJ.

use std::fmt::Display;
use std::io::Cursor;

use crate::error::{Error, ErrorKind, Result};
use crate::text;

pub type Triangle = [[f32; 3]; 3];

const STL_HEADER: usize = 80;
const STL_TRIANGLE: usize = 50;

fn invalid(kind: &str, cause: impl Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("not a valid {kind} mesh: {:.200}", cause.to_string()))
}

/// The content decides the format. There is at least one triangle, and every corner is finite.
///
/// A fan over a concave face keeps a solid closed and cancels where it overhangs, but a surface
/// needs `exact_faces`.
pub fn decode(bytes: &[u8], exact_faces: bool) -> Result<Vec<Triangle>> {
    // The parsers hold copies of the text and lists that double, and the grid its own triangles.
    crate::memory::check_available(8 * bytes.len())?;
    // Text has no zero byte, unless it is UTF-16 and so starts with a mark.
    let has_zero = bytes.iter().take(STL_HEADER + 4).any(|&byte| byte == 0);
    let triangles = if has_zero && !matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        binary_stl(bytes)?
    } else {
        let text = text::decode(bytes).to_ascii_lowercase();
        let text = text.trim_start();
        if text.starts_with("solid") { text_stl(text)? } else { obj(text, exact_faces)? }
    };
    if triangles.is_empty() {
        return Err(Error::new(ErrorKind::Corrupt, "the mesh is empty: it has no triangles"));
    }
    match triangles.iter().position(|triangle| !triangle.as_flattened().iter().all(|at| at.is_finite())) {
        Some(index) => Err(Error::new(
            ErrorKind::Corrupt,
            format!("triangle {} has a NaN or infinite vertex", index + 1),
        )),
        None => Ok(triangles),
    }
}

fn stl(bytes: &[u8]) -> Result<Vec<Triangle>> {
    let mut file = Cursor::new(bytes);
    let reader = stl_io::create_stl_reader(&mut file).map_err(|error| invalid("STL", error))?;
    reader
        .map(|triangle| Ok(triangle.map_err(|error| invalid("STL", error))?.vertices.map(|vertex| vertex.0)))
        .collect()
}

/// Many programs start the header with `solid`, which the reader would take for text.
fn binary_stl(bytes: &[u8]) -> Result<Vec<Triangle>> {
    let body = bytes.get(STL_HEADER..).unwrap_or_default();
    match body.split_first_chunk() {
        Some((&count, rest)) if u32::from_le_bytes(count) as usize == rest.len() / STL_TRIANGLE => {
            stl(&[&[0; STL_HEADER], body].concat())
        }
        _ => {
            Err(invalid("STL or OBJ", "it is binary, but its length is not that of the triangles it counts"))
        }
    }
}

/// The reader stops at the first solid's end, and refuses the NaN normals that slivers get.
fn text_stl(text: &str) -> Result<Vec<Triangle>> {
    let mut joined = String::from("solid \n");
    for line in text.lines().map(str::trim) {
        if !line.starts_with("solid") && !line.starts_with("endsolid") {
            joined.extend([if line.starts_with("facet") { "facet normal 0 0 0" } else { line }, "\n"]);
        }
    }
    if text.trim_end().lines().next_back().is_some_and(|line| line.trim().starts_with("endsolid")) {
        joined += "endsolid\n";
    }
    stl(joined.as_bytes())
}

fn obj(text: &str, exact_faces: bool) -> Result<Vec<Triangle>> {
    // Materials, normals and textures have no bearing on the shape, and so cannot spoil it.
    let mut shape = String::new();
    for line in text.replace("\\\n", " ").lines().map(|line| line.split('#').next().unwrap_or(line)) {
        let mut words = line.split_whitespace().peekable();
        if let Some(&kind @ ("v" | "f")) = words.peek() {
            let words = words.take(if kind == "v" { 4 } else { usize::MAX });
            shape.extend(words.flat_map(|word| [word.split('/').next().unwrap_or(word), " "]).chain(["\n"]));
        }
    }
    if shape.is_empty() && !text.is_empty() {
        return Err(invalid("STL or OBJ", "it has no vertices"));
    }
    let settings = tobj::LoadOptions { ignore_points: true, ignore_lines: true, ..Default::default() };
    let loaded =
        tobj::load_obj_buf(&mut shape.as_bytes(), &settings, |_| Err(tobj::LoadError::OpenFileFailed));
    let (models, _) = loaded.map_err(|error| invalid("OBJ", error))?;
    let mut triangles = Vec::new();
    for tobj::Mesh { positions, indices, face_arities, .. } in models.iter().map(|model| &model.mesh) {
        // There are no arities if every face is a triangle.
        let mut rest = &indices[..];
        let arities = face_arities.iter().copied().chain(std::iter::repeat(3));
        for face in arities.map_while(|corners| rest.split_off(..corners as usize)) {
            let corners: Vec<[f32; 3]> =
                face.iter().map(|&index| positions.as_chunks().0[index as usize]).collect();
            for triangle in triangulated(&corners, exact_faces).as_chunks::<3>().0 {
                triangles.push(triangle.map(|index| corners[index]));
            }
        }
    }
    Ok(triangles)
}

/// Returns three indices for each triangle of a face.
fn triangulated(corners: &[[f32; 3]], exact: bool) -> Vec<usize> {
    let mut flat = Vec::new();
    let mut indices = Vec::new();
    if exact && corners.len() > 3 && corners.as_flattened().iter().all(|at| at.is_finite()) {
        let wide: Vec<[f64; 3]> = corners.iter().map(|corner| corner.map(f64::from)).collect();
        if earcut::utils3d::project3d_to_2d(&wide, wide.len(), &mut flat) {
            earcut::Earcut::new().earcut(flat, &[], &mut indices);
        }
    }
    if indices.is_empty() {
        indices.extend((2..corners.len()).flat_map(|last| [0, last - 1, last]));
    }
    indices
}
