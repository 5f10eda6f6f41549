"""The formats that MNE reads, with what rewp adds: breaks, files cut short, and confinement to a folder."""
