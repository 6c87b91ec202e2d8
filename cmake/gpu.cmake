# Every vendor's lists end in the generic kernels.
brazen_add_folders(gpu gpu/generic)
if(BRZ_GPU_NVIDIA)
  brazen_add_folders(gpu/nvidia gpu/nvidia/sm90)
endif()
