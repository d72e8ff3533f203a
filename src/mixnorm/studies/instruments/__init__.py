"""A dynamic MRI series and a video, by the mixed norm, AltGDmin-MRI and `recover`."""
