#!/usr/bin/env bash
# Blurs the images of a folder in both ways that a script can: into OUT/once and OUT/loop.
# Usage: samples/blur-folder.sh DIR OUT [RADIUS]
set -euo pipefail

if [[ $# -lt 2 ]]; then
  echo "usage: $0 DIR OUT [RADIUS]" >&2
  exit 2
fi
folder=$1 out=$2 radius=${3:-3}

# One call for the whole folder is the fastest.
gpublur --radius "$radius" -- "$folder" "$out/once"

# A loop suits files that each need something of their own. gpublur notices a quick loop by itself, and
# keeps CUDA started in a helper. This line is for loops whose calls may be up to 10 seconds apart.
export GPUBLUR_KEEP_WARM=10
shopt -s nullglob nocaseglob
for file in "$folder"/*.{jpg,jpeg,png,webp,tif,tiff,gif}; do
  gpublur --radius "$radius" --out-dir="$out/loop" -- "$file"
done
