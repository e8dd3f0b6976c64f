//! Writes a C header for each `abi.rs`, so that Rust and CUDA cannot disagree. `src/region/abi.rs` becomes
//! `region/abi.h`.

use std::path::Path;

use quote::ToTokens;
use syn::{Item, ItemStruct, Type, UseTree, Visibility};

use crate::system::{find, read_text, write};

const START: &str = "#pragma once
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i32 = int;
using f32 = float;
using f64 = double;
";

pub fn write_all(out: &Path) {
    for source in find("src", "abi.rs") {
        println!("cargo::rerun-if-changed={}", source.display());
        let file = syn::parse_file(&read_text(&source))
            .unwrap_or_else(|error| panic!("{}: {error}", source.display()));
        let header: String = file.items.iter().filter_map(in_c).collect();
        let name = source.strip_prefix("src").expect("it was found there").with_extension("h");
        write(&out.join(name), format!("{START}{header}"));
    }
}

/// Translates an item, if the kernels have a use for it.
fn in_c(item: &Item) -> Option<String> {
    match item {
        Item::Use(import) => {
            let folder = abi_folder(&import.tree)?;
            Some(format!("#include \"{}abi.h\"\n", folder.strip_prefix("crate/")?))
        }
        Item::Const(constant) if matches!(constant.vis, Visibility::Public(_)) => {
            Some(format!("constexpr int {} = {};\n", constant.ident, constant.expr.to_token_stream()))
        }
        Item::Macro(call) if call.mac.path.is_ident("shared_structs") => {
            let structs: syn::File = call.mac.parse_body().expect("it holds structs");
            Some(structs.items.iter().filter_map(in_c).collect())
        }
        Item::Struct(shared) => Some(struct_in_c(shared)),
        _ => None,
    }
}

/// Returns the folder of the `abi.rs` that an import is from.
fn abi_folder(tree: &UseTree) -> Option<String> {
    let UseTree::Path(path) = tree else { return None };
    if path.ident == "abi" {
        return Some(String::new());
    }
    Some(format!("{}/{}", path.ident, abi_folder(&path.tree)?))
}

fn struct_in_c(shared: &ItemStruct) -> String {
    let mut text = format!("struct {} {{\n", shared.ident);
    for field in &shared.fields {
        let name = field.ident.to_token_stream();
        text += &match &field.ty {
            Type::Array(array) => {
                format!("  {} {name}[{}];\n", array.elem.to_token_stream(), array.len.to_token_stream())
            }
            plain => format!("  {} {name};\n", plain.to_token_stream()),
        };
    }
    text + "};\n"
}
