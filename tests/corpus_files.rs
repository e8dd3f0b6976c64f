//! The GPU's decoders on files from elsewhere.

use crate::gpu_codecs::gets_the_cpus_verdict;

#[test]
#[ignore = "needs a GPU and GPUBLUR_CORPUS"]
fn both_devices_decode_the_corpus_alike() {
    let folders = std::env::var_os("GPUBLUR_CORPUS").expect("GPUBLUR_CORPUS names folders of images");
    let mut files = 0;
    let mut on_gpu = 0;
    for entry in std::env::split_paths(&folders).flat_map(walkdir::WalkDir::new) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|suffix| suffix == "png" || suffix == "jpg") {
            let file = std::fs::read(&path).unwrap();
            // Without a signature the tests' decoder would take it for a TGA.
            if file.starts_with(b"\x89PNG\r\n\x1a\n") || file.starts_with(b"\xff\xd8\xff") {
                on_gpu += usize::from(gets_the_cpus_verdict(&file, &path.to_string_lossy()));
                files += 1;
            }
        }
    }
    println!("The GPU decoded {on_gpu} of {files} files.");
    assert!(on_gpu > 0);
}
