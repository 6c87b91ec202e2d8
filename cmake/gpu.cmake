brazen_add_folders(gpu gpu/generic gpu/nvidia gpu/nvidia/sm90)
