"""A stream on Flink or Dataflow, where the runner keeps the state and Beam's connectors talk to the brokers."""
