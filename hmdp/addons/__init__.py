"""What the login works without. Each folder is an add-on, and the files beside them are shared.

To remove an add-on, delete its folder. See docs/add-ons.md.
"""
