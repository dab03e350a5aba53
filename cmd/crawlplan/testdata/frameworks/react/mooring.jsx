export default () => <><h1>Mooring</h1><p>Leave slack in the line for the ebb.</p></>;
