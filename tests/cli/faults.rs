//! A GPU that fails in the middle of a folder. A shim in front of the real driver makes it happen.

use crate::support::sandbox::{Ran, SAMPLE, Sandbox};

const FILES: usize = 150;

/// After `AFTER` kernels, each is sent to a wild address, or every allocation is refused.
const SHIM: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#define REAL(name) ((typeof(name) *)dlsym(dlopen(DRIVER, RTLD_NOW), #name))
static _Atomic int launches;
static int strikes(const char *trouble) { return launches >= atoi(getenv("AFTER")) && !strcmp(getenv("TROUBLE"), trouble); }
int cuLaunchKernel(void *kernel, unsigned x, unsigned y, unsigned z, unsigned a, unsigned b, unsigned c,
                   unsigned shared, void *stream, void **args, void **extra) {
  launches++;
  if (strikes("fault")) memset(args[0], 0x40, 8);
  return REAL(cuLaunchKernel)(kernel, x, y, z, a, b, c, shared, stream, args, extra);
}
int cuMemAllocFromPoolAsync(void *address, size_t bytes, void *pool, void *stream) {
  return strikes("memory") ? 2 : REAL(cuMemAllocFromPoolAsync)(address, bytes, pool, stream);
}
"#;

pub fn build_shim(sandbox: &Sandbox) {
    sandbox.write("driver/shim.c", SHIM);
    // It is linked to the driver by that one's whole path, so that every other function is found there.
    let script = r#"real=$(ldconfig -p | awk '/libcuda.so.1 / { print $NF; exit }') &&
        cc -shared -x c /dev/null -Wl,-soname,$real -o driver/path.so &&
        cc -shared -fPIC -DDRIVER=\"$real\" driver/shim.c -o driver/libcuda.so.1 -Wl,--no-as-needed driver/path.so"#;
    sandbox.shell(script).expect(0, &[]);
}

fn loses_no_file(trouble: &str, cause: &str) {
    let sandbox = Sandbox::on("auto");
    (0..FILES).for_each(|index| sandbox.write(format!("set/{index:03}.jpg"), SAMPLE));
    build_shim(&sandbox);
    // About half of the kernels that each route launches.
    for (codecs, after) in [("gpu", "100"), ("cpu", "70")] {
        let run = |options: &str| {
            let mut command = sandbox.command(&format!("set {codecs}/{options} --radius 2 -j 2 --report -"));
            command
                .env("LD_LIBRARY_PATH", sandbox.path("driver"))
                // Otherwise a stream reuses its blocks, and soon stops asking for memory.
                .env("GPUBLUR_EXACT_MEMORY", "1")
                .env("TROUBLE", trouble)
                .env("AFTER", after);
            Ran::of(command.env("GPUBLUR_CODECS", codecs), &[])
        };
        let count = |ran: &Ran, field: &str, value: &str| {
            ran.json_lines().iter().filter(|line| line[field] == value).count()
        };

        let auto = run("auto").expect(0, &["warning", "using the CPU", cause]);
        let on = ["gpu", "cpu"].map(|device| count(&auto, "device", device));
        assert!(on[0] > 0 && on[1] > 0 && on[0] + on[1] == FILES, "{on:?}");
        let reference = crate::files::decode(&sandbox.ok("set/000.jpg - --radius 2 --cpu").stdout);
        for file in sandbox.list("set") {
            assert!(crate::files::psnr(&sandbox.open(format!("{codecs}/auto/{file}")), &reference) > 40.0);
        }

        let required = run("required --gpu").expect(1, &[cause, "failed"]);
        let done = count(&required, "status", "done");
        assert_eq!(done + count(&required, "status", "failed"), FILES);
        assert_eq!(sandbox.list(&format!("{codecs}/required")).len(), done);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_that_faults_loses_no_file() {
    loses_no_file("fault", "ILLEGAL_ADDRESS");
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_that_runs_out_of_memory_loses_no_file() {
    loses_no_file("memory", "out of memory");
}
