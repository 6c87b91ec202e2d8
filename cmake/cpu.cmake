brazen_add_folders(cpu)
