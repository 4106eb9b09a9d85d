from metaeval_hydra.cli.main import main

raise SystemExit(main())
