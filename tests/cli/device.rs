//! What happens when there is no GPU to be had. A stand-in for the driver plays each part.

use std::process::Command;

use crate::support::sandbox::{Ran, Sandbox};

/// Runs `line` on `auto`, with a libcuda of this CUDA version that finds no card.
fn with_driver(sandbox: &Sandbox, version: u32, line: &str) -> Ran {
    let source = format!(
        "#include <stdio.h>\nint cuInit(unsigned flags) {{ return 100; }}\n\
         int cuDriverGetVersion(int *version) {{ *version = {version}; return 0; }}\n\
         __attribute__((constructor)) static void note(void) {{ fclose(fopen(\"loaded\", \"w\")); }}\n"
    );
    sandbox.write("driver/cuda.c", source);
    Ran::of(
        sandbox.program("cc").args(["-shared", "-fPIC", "driver/cuda.c", "-o", "driver/libcuda.so"]),
        &[],
    )
    .expect(0, &[]);
    Ran::of(auto(&mut sandbox.command(line)).env("LD_LIBRARY_PATH", sandbox.path("driver")), &[])
}

fn auto(command: &mut Command) -> &mut Command {
    command.env_remove("GPUBLUR_DEVICE")
}

fn falls_back_with_one_warning(version: u32, cause: &str) {
    let sandbox = Sandbox::new();
    let ran = with_driver(&sandbox, version, "in.png out.png --radius 3").expect(0, &["warning", cause]);
    assert_eq!((ran.stderr.lines().count(), sandbox.open("out.png").width), (1, 40));
    with_driver(&sandbox, version, "in.png gpu.png --radius 3 --gpu").expect(3, &[cause]);
    with_driver(&sandbox, version, ". many --radius 3 --gpu").expect(3, &[cause]);
    with_driver(&sandbox, version, "verify").expect(3, &[cause]);
    assert!(!sandbox.path("gpu.png").exists() && !sandbox.path("many").exists());
    assert_eq!(
        with_driver(&sandbox, version, ". many --radius 3").expect(0, &[]).stderr.matches("warning").count(),
        1
    );
    assert!(with_driver(&sandbox, version, "devices").expect(0, &[]).text().contains(cause));
}

#[test]
#[cfg_attr(not(has_kernels), ignore = "needs a build with kernels")]
fn a_driver_with_no_card_or_too_old_is_explained() {
    falls_back_with_one_warning(99_000, "sees no card");
    falls_back_with_one_warning(10_020, "too old");
}

#[test]
#[cfg_attr(has_kernels, ignore = "needs a build with NVCC=none")]
fn a_build_without_kernels_is_explained() {
    falls_back_with_one_warning(99_000, "built without kernels");
}

#[test]
fn auto_works_on_any_machine_and_agrees_with_devices() {
    let sandbox = Sandbox::new();
    let devices = sandbox.ok("devices");
    let ran = Ran::of(auto(&mut sandbox.command("in.png out.png --radius 3")), &[]).expect(0, &[]);
    let has_no_driver = devices.text().contains("no NVIDIA driver");
    let is_usable = devices.text().contains("is usable");
    assert!(devices.text().starts_with("CPU: "));
    assert_eq!(ran.stderr.is_empty(), has_no_driver || is_usable, "{}", ran.stderr);
    let cause: &[&str] = if has_no_driver { &["no NVIDIA driver"] } else { &[] };
    sandbox.run("in.png out.png --radius 3 --gpu").expect(if is_usable { 0 } else { 3 }, cause);
}

#[test]
fn cpu_never_loads_the_driver() {
    let sandbox = Sandbox::new();
    with_driver(&sandbox, 99_000, "in.png out.png --radius 3 --cpu").expect(0, &[]);
    assert!(!sandbox.path("loaded").exists());
    with_driver(&sandbox, 99_000, "in.png out.png --radius 3").expect(0, &[]);
    assert!(sandbox.path("loaded").exists());
}

#[test]
fn the_environment_sets_the_default_device() {
    Sandbox::on("tpu").run("in.png out.png --radius 3").expect(2, &["GPUBLUR_DEVICE"]);
    Sandbox::on("gpu").ok("in.png out.png --radius 3 --cpu");
    Sandbox::on("gpu").run("in.png out.png --radius 3 --gpu-index 999").expect(3, &["no usable GPU"]);
}

on_both_devices! {
    fn bench_prints_a_line_for_each_measurement(sandbox) {
        let lines = sandbox.ok("bench --size 64x48 --channels rgba --radius 1,30 --json").json_lines();
        let operations: Vec<_> = lines.iter().map(|line| line["op"].as_str().unwrap()).collect();
        assert_eq!(operations, ["copy", "blur", "blur", "mask", "reduce", "histogram", "sharpness"]);
        assert_eq!((&lines[0]["ratio_to_copy"], &lines[2]["radius"]), (&1.0.into(), &30.0.into()));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_passes_verify_and_lists_its_kernels() {
    let sandbox = Sandbox::on("gpu");
    assert!(sandbox.ok("verify --diff diff.png").text().contains("agree"));
    assert!(sandbox.open("diff.png").values.iter().any(|&level| level > 0.0));
    assert!(
        sandbox
            .ok("devices -v")
            .text()
            .lines()
            .any(|line| line.starts_with("blur_tile_c3") && line.ends_with('%'))
    );
    Ran::of(auto(&mut sandbox.command("in.png out.png --radius 3 -v")), &[]).expect(0, &["device: GPU"]);
    Ran::of(sandbox.command("in.png out.png --radius 3").env("CUDA_VISIBLE_DEVICES", ""), &[])
        .expect(3, &["no card"]);
}
