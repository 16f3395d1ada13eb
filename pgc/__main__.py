from pgc.cli import main

raise SystemExit(main())
