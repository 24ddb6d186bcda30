"""scanpy's pbmc3k tutorial on pbmc3k tiled to 29,700 cells (tiles thinned at random, so cells differ)."""

import sys
import tempfile

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
from scipy import sparse

DATA = sys.argv[1]
TILES = 11
rng = np.random.default_rng(0)
counts = sparse.csr_matrix(sparse.load_npz(f"{DATA}/pbmc3k.npz"))
X = sparse.vstack([counts] * TILES, format="csr")
X.data *= rng.random(X.nnz, dtype=np.float32) < 0.6
X.eliminate_zeros()
adata = ad.AnnData(X)
adata.obs["type"] = pd.Categorical(np.tile(np.load(f"{DATA}/pbmc3k.labels.npy"), TILES).astype(str))
adata.var["mt"] = np.arange(adata.n_vars) % 1000 == 0

sc.pp.calculate_qc_metrics(adata, qc_vars=["mt"], percent_top=None, inplace=True)
sc.pp.filter_cells(adata, min_genes=200)
sc.pp.filter_genes(adata, min_cells=30)
adata = adata[adata.obs.pct_counts_mt < 5].copy()
sc.pp.normalize_total(adata, target_sum=1e4)
sc.pp.log1p(adata)
sc.pp.highly_variable_genes(adata, n_top_genes=1000)
sc.tl.rank_genes_groups(adata, "type", method="t-test")
adata = adata[:, adata.var.highly_variable].copy()
sc.pp.scale(adata, zero_center=False, max_value=10)
sc.pp.pca(adata, n_comps=30)
few = adata[:4000].copy()  # a subset, to keep the run short
sc.pp.neighbors(few, n_neighbors=10, method="gauss")
with tempfile.TemporaryDirectory() as folder:
    adata.write_h5ad(f"{folder}/a.h5ad")
    back = ad.read_h5ad(f"{folder}/a.h5ad")

print(
    f"single_cell shape={back.shape} nnz={back.X.nnz} sum={back.X.data.sum(dtype=float):.5e}",
    f"pca={back.uns['pca']['variance'].sum():.4e} knn={few.obsp['distances'].sum():.4e}",
    f"marker={back.uns['rank_genes_groups']['names']['3'][0]}",
)
