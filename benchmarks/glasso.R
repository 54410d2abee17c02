# R's glasso for `cvxgraph verify`. Arguments: {S} {gamma} {weights} {out}, then glasso's thr.
arguments <- commandArgs(TRUE)
read <- function(file) as.matrix(read.csv(file, header = FALSE))
rho <- as.numeric(arguments[2]) * read(arguments[3])
thr <- if (length(arguments) > 4) as.numeric(arguments[5]) else 1e-4
fit <- glasso::glasso(read(arguments[1]), rho, thr = thr, penalize.diagonal = FALSE)
write.csv(fit$wi, arguments[4], row.names = FALSE)
