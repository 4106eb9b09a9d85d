_target_: metaeval_hydra.campaign.simulation.Simulation
kind: function
file: null           # the YAML file that describes the problem
changed: stop        # if the code has changed since the stored calls: stop, reuse or anew
retry_failed: false  # make stored calls that failed again
