"""Tags and review sheets, for people and for catalogues."""
