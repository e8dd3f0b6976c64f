# Makes, in `set`, a file of each format with all that gpublur can keep of it, and one more for each other part.
set -e
mkdir set
ffmpeg() { command ffmpeg -v error -nostdin "$@"; }
tag() { exiftool -quiet -overwrite_original -ignoreMinorErrors "$@"; }

ffmpeg -f lavfi -i testsrc=96x64 -frames:v 1 rgb.png
ffmpeg -i rgb.png -vf format=rgba,colorchannelmixer=aa=0.5 rgba.png
ffmpeg -i rgb.png -vf scale=24:16 small.jpg
ffmpeg -f lavfi -i testsrc=96x64:d=0.2 clip.mp4
exiftool -b -ICC_Profile profiled.jpg > profile.icc
cd set

for format in jpg webp avif; do $GPUBLUR ../rgb.png "all.$format" -r 0; done
ffmpeg -i ../rgba.png -pix_fmt rgba64be all.png
ffmpeg -i ../rgba.png -pix_fmt rgba64le all.tif
tag -Artist=Ada -Make=Acme -ExposureTime=1/250 -DateTimeOriginal='2024:01:02 03:04:05' -GPSLatitude=48.85 \
  -GPSLatitudeRef=N -XMP:Title=Harbour -XMP:City=Oslo -XMP:Rating=4 all.{jpg,png,webp,tif,avif}
tag '-ICC_Profile<=../profile.icc' all.{jpg,png,webp,tif}
tag -IPTC:Keywords=boats -IPTC:Country-PrimaryLocationName=Norway all.{jpg,tif}
tag -Comment=Remark all.{jpg,png}
tag '-ThumbnailImage<=../small.jpg' all.jpg
for format in apng gif webp; do ffmpeg -i ../clip.mp4 "frames.$format"; done
mv frames.apng frames.png
tiffcp all.tif all.tif frames.tif
for format in bmp qoi tga pam exr; do $GPUBLUR ../rgba.png "all.$format" -r 0; done
for format in pnm ppm hdr; do $GPUBLUR ../rgb.png "all.$format" -r 0; done
ffmpeg -i ../rgb.png -pix_fmt gray16be all.pgm
ffmpeg -i ../rgb.png -pix_fmt monob bits.bmp
ffmpeg -i ../clip.mp4 all.y4m

heif-enc ../rgb.png -o format.heic > /dev/null
cjxl ../rgb.png format.jxl 2> /dev/null
avifenc --depth 10 ../rgb.png deep.avif > /dev/null
for format in png bmp tif tga; do ffmpeg -i ../rgb.png -pix_fmt pal8 "palette.$format"; done
cat all.jpg ../clip.mp4 > motion.jpg
for format in png webp bmp qoi; do (cat "all.$format"; echo 'a second file') > "trailing.$format"; done
tag '-ImageSourceData<=../small.jpg' -o layers.tif all.tif
tag -Comment=Remark -o comment.gif frames.gif
(printf 'P6\n# Remark'; tail -c +3 all.ppm) > comment.ppm
(printf '#?RADIANCE\nEXPOSURE=2'; tail -c +11 all.hdr) > exposure.hdr
ffmpeg -i ../rgb.png attributes.exr

printf '1\n00:00:00,000 --> 00:00:00,100\nHello\n' > ../words.srt
printf ';FFMETADATA1\ntitle=Harbour\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=2\ntitle=Start\n' > ../chapters.txt
sound='-i ../clip.mp4 -f lavfi -i sine=d=0.2:r=48000'
all="$sound -i ../words.srt -i ../chapters.txt -map 0 -map 1 -map 1 -map 2 -map_metadata 3
  -metadata location=+48.8+002.3/ -metadata:s:a:1 language=nor"
ffmpeg $all -c:s mov_text -pix_fmt yuv420p10le all.mp4
ffmpeg $all -c:s mov_text -pix_fmt yuv420p all.mov
ffmpeg $all -c:v ffv1 -pix_fmt yuv444p16le -c:a flac all.mkv
ffmpeg $all -vf format=rgba,colorchannelmixer=aa=0.5 -pix_fmt yuva420p all.webm
for format in avi ts m2ts; do ffmpeg $sound -pix_fmt yuv420p "all.$format"; done

for format in mpg wmv ogv mxf; do ffmpeg $sound -pix_fmt yuv420p "format.$format"; done
ffmpeg -i ../clip.mp4 format.flv
ffmpeg -i ../clip.mp4 -c:v prores_ks -pix_fmt yuv422p10le prores.mov
ffmpeg -i ../clip.mp4 -attach ../words.srt -metadata:s:t mimetype=text/plain attachment.mkv
ffmpeg -i ../clip.mp4 -i ../small.jpg -map 0 -map 1 -c copy -disposition:1 attached_pic cover.mp4
ffmpeg -i ../clip.mp4 -f data -i ../words.srt -map 0 -map 1 -c copy data.ts
tag -XMP:Title=Harbour -o xmp.mp4 ../clip.mp4
