from pmmbridge.cli import main

raise SystemExit(main())
