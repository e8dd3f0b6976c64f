//! `reduce --duplicates`.

use gpublur::{Channels, Depth};
use serde_json::json;

use crate::support::picture::Picture;
use crate::support::sandbox::{SAMPLE, Sandbox};

on_both_devices! {
    fn copies_are_grouped_and_blanks_and_other_pictures_are_not(sandbox) {
        sandbox.write("set/photo.jpg", SAMPLE);
        sandbox.script(
            "cd set; $GPUBLUR resize photo.jpg half.jpg --size 50% --quality 30; $GPUBLUR resize photo.jpg a.png --size 90x90 --fit stretch --depth 16
             $GPUBLUR crop photo.jpg left.jpg --box 0,0,60%,100%; $GPUBLUR crop photo.jpg right.jpg --box 40%,0,60%,100%",
        );
        for (name, level) in [("black", 0.0), ("white", 1.0), ("grey", 0.5)] {
            sandbox.save(&format!("set/{name}.jpg"), &Picture::paint([64, 64], Channels::Rgb, Depth::U8, |_, _, _| level));
        }
        let groups = sandbox.ok("reduce set --duplicates --json").json_lines();
        assert_eq!(groups, [json!({"paths": ["set/photo.jpg", "set/half.jpg", "set/a.png"]})]);
        assert_eq!(sandbox.ok("reduce set --duplicates --list --where width>90").text(), "set/half.jpg\n");
        assert_eq!(sandbox.ok("reduce set --where pixels=8100 --op width,height").text(), "90 90\n");
        assert_eq!(sandbox.ok("reduce set/photo.jpg ./set/photo.jpg --duplicates --list").text(), "");
    }
}
