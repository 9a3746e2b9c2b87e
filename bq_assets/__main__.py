from bq_assets.cli import main

main()
