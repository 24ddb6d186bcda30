tuned += ['graphs/floyd_warshall']
portable += [
  'graphs/adjacency',
  'graphs/assignment',
  'graphs/bellman_ford',
  'graphs/breadth_first',
  'graphs/depth_first',
  'graphs/dijkstra',
  'graphs/flow',
  'graphs/graph',
  'graphs/matching',
  'graphs/pagerank',
  'graphs/path_trees',
  'graphs/triangles',
  'graphs/union_find',
  'graphs/yen',
]
