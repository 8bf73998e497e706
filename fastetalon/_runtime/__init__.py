"""How kernels run: the jit decorator and its cache, vector primitives, and threads."""
