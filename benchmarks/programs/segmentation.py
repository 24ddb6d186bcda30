"""scikit-image: random-walker segmentation of a noisy image, by iteration and by a direct solve."""

import numpy as np
from skimage.data import binary_blobs
from skimage.segmentation import random_walker

shares = []
for side, mode in (700, "cg_j"), (400, "bf"):
    noise = np.random.default_rng(0).normal(0, 0.35, (side, side))
    image = binary_blobs(side, rng=1) + noise
    markers = np.select([image < -0.8, image > 1.8], [1, 2])
    labels = random_walker(image, markers, beta=10, mode=mode, tol=1e-7, prob_tol=0.1)
    shares.append(f"{(labels == 2).mean():.4f}")

print("segmentation", *shares)
