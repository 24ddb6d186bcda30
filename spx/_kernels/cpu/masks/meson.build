portable += ['masks/within']
