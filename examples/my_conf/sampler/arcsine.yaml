_target_: examples.my_conf.sampler.arcsine.design
shape: 0.5
