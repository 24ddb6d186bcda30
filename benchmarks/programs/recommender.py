"""implicit: filtering, weighting, a split, item similarities and recommendations for 100,000 seeded users."""

import numpy as np
from implicit.evaluation import train_test_split
from implicit.nearest_neighbours import ItemItemRecommender, bm25_weight, normalize
from scipy import sparse

USERS, ITEMS, EVENTS = 100_000, 20_000, 3_000_000
rng = np.random.default_rng(0)
users, items = rng.integers(USERS, size=EVENTS), (ITEMS * rng.random(EVENTS) ** 2.5).astype(int)
plays = sparse.csr_matrix((np.ones(EVENTS), (users, items)), shape=(USERS, ITEMS))
plays = plays[plays.getnnz(axis=1) >= 20][:, plays.getnnz(axis=0) >= 60]
train, test = train_test_split(plays, random_state=0)

model = ItemItemRecommender(K=30)
model.fit(normalize(bm25_weight(train.T)).T.tocsr(), show_progress=False)
scores = train[:20_000] @ model.similarity
unseen = scores - scores.multiply(train[:20_000] > 0)
hits = unseen.multiply(test[:20_000] > 0)

print(f"recommender shape={plays.shape} scores={unseen.sum():.5e} best={unseen.max(axis=1).sum():.5e} {hits.sum():.5e}")
