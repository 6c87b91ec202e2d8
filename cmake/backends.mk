#   make test-backends  Level Zero and HIP on test drivers, AMD's and Intel's compilers and matrix
#                       units, vendor builds
#   make sycl-example   examples/sycl_matmul.cpp, built by DPC++ (3.4 GB) and run on its CPU device
.PHONY: test-backends sycl-example

test-backends:
	BUILD=$(BUILD) scripts/test-backends.sh
	BUILD=$(BUILD) scripts/test-matrix-units.sh

sycl-example:
	BUILD=$(BUILD) scripts/test-backends.sh sycl
