portable += ['masks/restrict']
