# Arguments: the file of S as raw doubles, p, gamma, thr. Overwrites the file with the answer.
library(glassoFast)
arguments <- commandArgs(TRUE)
p <- as.integer(arguments[2])
S <- matrix(readBin(arguments[1], "double", p * p), p)
rho <- matrix(as.numeric(arguments[3]), p, p)
diag(rho) <- 0
times <- c()
while (length(times) < 7 && sum(times) < 0.6) {
  began <- Sys.time()
  fit <- glassoFast(S, rho, thr = as.numeric(arguments[4]))
  times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
}
writeBin(as.vector(fit$wi), arguments[1])
cat(min(times))
