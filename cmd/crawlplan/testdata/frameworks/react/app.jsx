import { lazy, Suspense, useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { BrowserRouter, Link, Route, Routes } from 'react-router-dom';

const Mooring = lazy(() => import('./mooring.jsx'));

function Tides() {
  const [text, setText] = useState();
  useEffect(() => {
    const timer = setTimeout(async () => setText((await (await fetch('/tides.json')).json()).text), 1500);
    return () => clearTimeout(timer);
  }, []);
  return text ? <><h1>Tides</h1><p>{text}</p></> : <p>Loading…</p>;
}

createRoot(document.getElementById('root')).render(
  <BrowserRouter>
    <nav><Link to="/">Home</Link> <Link to="/tides">Tides</Link> <Link to="/guide/mooring">Mooring</Link></nav>
    <main>
      <Suspense fallback={<p>Loading…</p>}>
        <Routes>
          <Route path="/" element={<><h1>Welcome</h1><p>The harbour is open all year.</p></>} />
          <Route path="/tides" element={<Tides />} />
          <Route path="/guide/mooring" element={<Mooring />} />
        </Routes>
      </Suspense>
    </main>
  </BrowserRouter>,
);
