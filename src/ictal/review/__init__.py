"""The local page on which a person checks, corrects and exports detections."""
