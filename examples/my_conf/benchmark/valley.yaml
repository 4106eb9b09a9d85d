_target_: examples.my_conf.benchmark.valley.make
ratio: 100
noise: 0
