"""What each paper is tagged with, and since when."""
