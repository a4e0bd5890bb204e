"""What the service answers with: frozen dataclasses, whose fields are the keys of --json.

Released keys stay. A class that is also stored needs a default for each field that it gains.
"""
