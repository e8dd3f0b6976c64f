//! The library as the manual and the crate's front page show it.

use std::ops::ControlFlow;

use gpublur::{
    Batch, Blur, Channels, Device, Engine, ErrorKind, FileOptions, Image, Labels, Particles, Pipeline,
    Redact, Reduce, Region, Result, Samples, Status,
};

fn line() -> Result<Image> {
    Image::new(3, 1, Channels::Grey, Samples::U8(vec![0, 255, 0]))
}

#[test]
fn an_image_goes_through_a_pipeline_and_a_file_in_memory() -> Result<()> {
    let engine = Engine::new(Device::Cpu);
    let files = FileOptions::new();
    let line = line()?;
    let outcome = engine.run(&line, &Pipeline::new().then(Blur::gaussian(1.0)?).then(Reduce::new()))?;
    assert_eq!(outcome.statistics[0].channels[0].exact_sum, Some(226));
    let mut file = Vec::new();
    files.encode(&outcome.image.unwrap(), "PNG".parse()?, &mut file)?;
    assert_eq!(files.decode(&file)?.into_samples(), Samples::U8(vec![62, 102, 62]));
    assert_eq!(files.decode(&file[..40]).unwrap_err().kind(), ErrorKind::Corrupt);
    let dust = Pipeline::new().then(Particles::new(2)?);
    assert_eq!(engine.run(&line, &dust).unwrap_err().kind(), ErrorKind::Usage);
    Ok(())
}

#[test]
fn a_batch_redacts_by_labels_and_reports_each_file() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [photos, safe, labels] = ["photos", "safe", "labels.csv"].map(|name| folder.path().join(name));
    std::fs::create_dir(&photos).unwrap();
    std::fs::write(&labels, "file,x,y,w,h\na.png,1,0,2,1\n").unwrap();
    for name in ["a.png", "b.png"] {
        FileOptions::new().save(&line()?, photos.join(name))?;
    }
    let hide = Pipeline::new().then(Redact::new(Region::new().labels(Labels::open(&labels)?)));
    let mut failures = Vec::new();
    Batch::new([&photos]).out_dir(&safe).plan(&hide)?.run(&Engine::new(Device::Auto), |file| {
        failures.push(if let Status::Failed(error) = file.status { Some(error.kind()) } else { None });
        ControlFlow::Continue(())
    })?;
    assert_eq!(failures, [None, Some(ErrorKind::Unlabelled)]);
    assert_eq!(FileOptions::new().open(safe.join("a.png"))?.into_samples(), Samples::U8(vec![0; 3]));
    Ok(())
}

#[test]
fn its_messages_name_a_setting_and_no_flag() -> Result<()> {
    let mut file = Vec::new();
    FileOptions::new().encode(&line()?, "png".parse()?, &mut file)?;
    let error = FileOptions::new().max_pixels(2).decode(&file).unwrap_err();
    assert_eq!(error.to_string(), "3×1 is over the limit of 2 pixels; raise `max_pixels`");
    Ok(())
}
