"""The fetal kind: questions from labelled fetal ultrasound images. Start at kind.py."""
