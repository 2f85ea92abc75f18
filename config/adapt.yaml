# Adapts earlier vectors to a new corpus without forgetting. Add --pre_trained with a run folder, a
# checkpoint or a vector file. Raise l2sp to stay nearer to the earlier vectors, and lower l2sp to
# follow the new text.
l2sp: 30
