"""Small parts that several layers use. None of them knows a layer."""
