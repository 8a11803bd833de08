/* Every loss. LOSS(x) stands for x_loss, which x.c defines. */
LOSS(hinge)
LOSS(squared_hinge)
LOSS(logistic)
LOSS(squared)
LOSS(epsilon)
LOSS(huber)
LOSS(quantile)
LOSS(one_class)
