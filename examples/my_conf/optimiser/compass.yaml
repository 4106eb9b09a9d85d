_target_: examples.my_conf.optimiser.compass.search
step: 0.5
