"""From a method's scores to tags, promises and measures."""
