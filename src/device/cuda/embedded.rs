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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::{Entry, kernel_files};

    /// Reads each entry point's name, and the size of its one parameter.
    fn entries(ptx: &str) -> Vec<Entry> {
        let entry = |text: &str| {
            let (name, rest) = text.split_once('(').unwrap();
            let parameters = rest.split_once(')').unwrap().0;
            assert_eq!(parameters.matches(".param").count(), 1, "{name}");
            let argument_bytes = parameters.split(['[', ']']).nth(1).unwrap().parse().unwrap();
            Entry { name: name.to_owned(), argument_bytes }
        };
        ptx.split(".entry ").skip(1).map(entry).collect()
    }

    #[test]
    #[cfg_attr(not(has_kernels), ignore = "needs a build with kernels")]
    fn the_handles_are_exactly_the_entry_points_of_the_ptx() {
        for (file, mut declared) in kernel_files() {
            declared.sort();
            for sample in file.samples {
                let modules: Vec<_> = EMBEDDED
                    .iter()
                    .filter(|code| code.is_ptx && (code.file, code.sample) == (file.path, sample))
                    .collect();
                assert!(!modules.is_empty(), "{} has no PTX for {sample}", file.path);
                for module in modules {
                    let mut found = entries(&String::from_utf8(module.unpack()).unwrap());
                    found.sort();
                    assert_eq!(found, declared, "{} for {sample}", file.path);
                }
            }
        }
    }
}
