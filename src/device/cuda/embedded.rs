//! The compiled kernels that `build.rs` embeds.

use std::io::Read;

/// One kernel file, compiled for one sample type and one architecture.
pub struct Embedded {
    pub file: &'static str,
    pub sample: &'static str,
    pub arch: u32,
    pub is_ptx: bool,
    zlib: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

impl Embedded {
    pub fn unpack(&self) -> Vec<u8> {
        let mut code = Vec::new();
        flate2::read::ZlibDecoder::new(self.zlib).read_to_end(&mut code).expect("build.rs wrote valid zlib");
        code
    }

    /// Returns the name and the parameter list of each kernel in this PTX.
    pub fn entry_points(&self) -> Vec<(String, String)> {
        let ptx = String::from_utf8(self.unpack()).expect("PTX is text");
        let entry = |text: &str| {
            let (name, rest) = text.split_once('(')?;
            Some((name.to_owned(), rest.split_once(')')?.0.to_owned()))
        };
        ptx.split(".entry ").skip(1).filter_map(entry).collect()
    }
}

/// Checks that a file's PTX has these entry points, and no others.
#[cfg(test)]
pub fn assert_entries(file: &str, mut declared: Vec<crate::device::declare::Entry>) {
    for entry in &mut declared {
        // The parameter is a list of as many items as fit.
        entry.argument_bytes *= crate::device::abi::LIST_BYTES / entry.argument_bytes;
    }
    declared.sort();
    let modules: Vec<_> = EMBEDDED.iter().filter(|code| code.is_ptx && code.file == file).collect();
    assert!(!modules.is_empty(), "{file} has no PTX");
    for module in modules {
        let mut found = Vec::new();
        for (name, parameters) in module.entry_points() {
            assert_eq!(parameters.matches(".param").count(), 1, "{name}");
            let argument_bytes = parameters.split(['[', ']']).nth(1).unwrap().parse().unwrap();
            found.push(crate::device::declare::Entry { name, argument_bytes });
        }
        found.sort();
        assert_eq!(found, declared, "{file} for {}", module.sample);
    }
}
