"""Git: targets, private clones, snapshots and publishing."""
