from joinlab.cli import main

raise SystemExit(main())
