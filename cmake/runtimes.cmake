brazen_add_folders(runtime runtime/host runtime/cuda runtime/opencl)
