load_from:
  - python_module:
      module_name: nowcast_pipeline.definitions
      location_name: nowcast_pipeline
